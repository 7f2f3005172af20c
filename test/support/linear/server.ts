// The fake Linear for bats. Its argument is a script that sets the scene, with the fake as `linear`.

import { fakeLinear } from "./fake.ts";

const linear = await fakeLinear();
new Function("linear", process.argv[2])(linear);
console.log(`listening ${new URL(linear.env.LINEAR_API_URL).port}`);
