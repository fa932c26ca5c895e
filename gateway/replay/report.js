// Ties each call's chart and rows to its audio.

// A row's moment makes more sense with what led up to it.
const LEAD_MS = 1500;

for (const call of document.querySelectorAll(".call:has(audio)")) {
  const audio = call.querySelector("audio");
  const view = call.querySelector(".scroll");
  const chart = view.querySelector("svg");
  const msPerPx = Number(chart.dataset.msPerPx);

  const playFrom = (ms) => {
    audio.currentTime = Math.max(0, ms) / 1000;
    audio.play();
  };
  const follow = () => {
    const x = (audio.currentTime * 1000) / msPerPx;
    chart.querySelector(".cursor").setAttribute("transform", `translate(${x} 0)`);
    if (x < view.scrollLeft || x > view.scrollLeft + view.clientWidth) view.scrollLeft = x - 40;
  };
  const animate = () => {
    follow();
    if (!audio.paused) requestAnimationFrame(animate);
  };

  audio.addEventListener("seeked", follow);
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    animate();
  });
  chart.addEventListener("click", (click) => playFrom((click.clientX - chart.getBoundingClientRect().left) * msPerPx));
  for (const row of call.querySelectorAll("tr[data-ms]")) {
    row.addEventListener("click", () => playFrom(Number(row.dataset.ms) - LEAD_MS));
  }
}
