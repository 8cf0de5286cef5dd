/** Drawing in slices, a few milliseconds a frame and the newest first, so that nothing stalls. */

type Job = () => void;

const WORK_MS = 6;
const PAUSE_MS = 10;

const stack: Job[] = [];
const waiting = new Set<Job>();
let isScheduled = false;

export function soon(job: Job): void {
  if (waiting.has(job)) return;
  waiting.add(job);
  stack.push(job);
  schedule();
}

/** For a job that is running and has done enough. Frames that follow without a gap starve all else. */
export function afterPause(job: Job): void {
  waiting.add(job);
  const resume = () => {
    waiting.delete(job);
    soon(job);
  };
  setTimeout(() => setTimeout(resume, PAUSE_MS)); // counted from the end of this frame
}

function schedule(): void {
  if (isScheduled || !stack.length) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    const deadline = performance.now() + WORK_MS;
    try {
      for (let job; performance.now() < deadline && (job = stack.pop());) {
        waiting.delete(job);
        job();
      }
    } finally {
      isScheduled = false;
      schedule();
    }
  });
}
