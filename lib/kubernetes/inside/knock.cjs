// Connects to a probe pod until the answer is the wanted one or time is up, and prints the last: open or closed.
// Arguments: the pod's address and port, the wanted answer, and seconds. It sends nothing.

const [host, port, wanted, seconds] = process.argv.slice(1);
const until = Date.now() + Number(seconds) * 1000;
/** Long enough for a lost first packet to be sent again. */
const SILENCE_MS = 2000;

function knock() {
  const socket = require("node:net").connect({ host, port: Number(port) });
  // On a busy node the timer can fire with the connection already made, so that gets its turn first.
  const timer = setTimeout(() => setImmediate(() => socket.destroy()), SILENCE_MS);
  let answer = "closed";
  socket.on("error", () => {});
  socket.on("connect", () => {
    answer = "open";
    socket.destroy();
  });
  socket.on("close", () => {
    clearTimeout(timer);
    if (answer === wanted || Date.now() > until) console.log(answer);
    else setTimeout(knock, 200);
  });
}
knock();
