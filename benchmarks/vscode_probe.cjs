// An extension that shares marline's extension host, and notes each time that its event loop stalls.

const { appendFileSync } = require("node:fs");

exports.activate = () => {
  let last = performance.now();
  setInterval(() => {
    const gap = performance.now() - last;
    if (gap > 6) appendFileSync(process.env.STALLS, `${gap}\n`);
    last = performance.now();
  }, 4);
};
