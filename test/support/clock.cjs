// Loaded with --require: the wall clock starts at FAKE_NOW and keeps ticking.
const RealDate = Date;
const offset = RealDate.parse(process.env.FAKE_NOW) - RealDate.now();

globalThis.Date = class extends RealDate {
  constructor(...args) {
    super(...(args.length > 0 ? args : [Date.now()]));
  }

  static now() {
    return RealDate.now() + offset;
  }
};
