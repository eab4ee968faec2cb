const one = (query) => document.querySelector(query);
const all = [...document.querySelectorAll("article")];
const messages = [...document.querySelectorAll("details")];
let at = 0;

function show(wanted) {
  all[at].hidden = true;
  at = Math.max(0, Math.min(all.length - 1, Math.trunc(wanted) || 0));
  all[at].hidden = false;
  const { known, sent, lines } = all[at].dataset;
  const before = at ? all[at - 1].dataset.known : 0;
  messages.forEach((message, n) => {
    message.hidden = n >= known;
    message.className = n >= before ? "new" : n < sent ? "sent" : "";
  });
  one("#messages .pane").scrollTop = one("#messages .pane").scrollHeight;

  const [running, then] = lines.split(" ").map((n) => document.getElementById("L" + n));
  document.querySelectorAll(".running, .then").forEach((line) => (line.className = ""));
  one("main").className = running ? "" : "idle";
  if (then) then.className = "then";
  if (running) {
    running.className = "running";
    const pane = running.parentNode, last = then ?? running;
    const middle = (running.offsetTop + last.offsetTop + last.offsetHeight) / 2;
    pane.scrollTop = Math.min(middle - pane.clientHeight / 2, running.offsetTop);
  }
  const idle = lines ? "has been rewritten here, so the line was not found" : one("#line").dataset.idle;
  one("#line").textContent = running ? "line " + lines.replace(" ", ", then ") : idle;

  one("#place").value = at + 1;
  one("output").textContent = `${at + 1} / ${all.length}`;
  one("#back").ariaDisabled = at === 0;
  one("#next").ariaDisabled = at === all.length - 1;
  history.replaceState(null, "", "#" + (at + 1));
  scrollTo(0, 0); // on a phone the frame is above the rest, and may have been scrolled away
}

// A clicker sends Page Down and Page Up, or a pair of arrows.
const KEYS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1, End: 1e9, Home: -1e9 };
const OUTSIDE_PANES = { ArrowDown: 1, ArrowUp: -1, " ": 1 };
// A click leaves the focus on what was clicked. Only what Tab has reached keeps these keys.
let tabbed = false;
addEventListener("pointerdown", () => (tabbed = false));
addEventListener("keydown", (event) => {
  tabbed ||= event.key === "Tab";
  const taken = tabbed && event.target.closest(event.key === " " ? "button, .pane" : ".pane");
  const move = KEYS[event.key] ?? (taken ? 0 : OUTSIDE_PANES[event.key]);
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  one("#limits").togglePopover(false);
  show(at + move);
});
for (const message of messages) {
  message.ontoggle = () => message.open && message.scrollIntoView({ block: "nearest" });
}
one("#back").onclick = () => show(at - 1);
one("#next").onclick = () => show(at + 1);
one("#place").oninput = (event) => show(event.target.value - 1);
one("#theme").onclick = () => document.documentElement.classList.toggle("other-theme");
history.scrollRestoration = "manual";
onhashchange = () => show(location.hash.slice(1) - 1);
onhashchange();
