import { element, say } from "./dom.js";
import { button } from "./icons.js";

// A modal dialog that leaves the page when it is closed.
export function openDialog(look, title, ...children) {
  const dialog = element(`dialog${look}`, { "aria-label": title }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const titleBar = (title, close, ...middle) =>
  element("div.bar", {}, element("h2", {}, title), ...middle, button("Close", "close", close, ".square.plain"));

export const faultLine = () => element("p.fault", { role: "alert", hidden: true });

// Does a button's work, once at a time, and shows why if it fails. Resolves to whether it succeeded.
export async function attempt(trigger, fault, work) {
  if (trigger.classList.contains("busy")) return false;
  trigger.classList.add("busy");
  say(fault, "");
  try {
    await work();
    return true;
  } catch (error) {
    say(fault, error.message);
    return false;
  } finally {
    trigger.classList.remove("busy");
  }
}

// Resolves to whether the user agreed, and `act` succeeded.
export function ask({ title, body, verb, look = ".primary", refuse = "Cancel", act = () => {} }) {
  const [fault, agree] = [faultLine(), element(`button${look}`, {}, verb)];
  const buttons = element("div.buttons", {}, button(refuse, null, () => dialog.close()), agree);
  const form = element("form.stack", {}, element("h2", {}, title), ...body, fault, buttons);
  const dialog = openDialog(".question", title, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await attempt(agree, fault, act)) dialog.close("agreed");
  };
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "agreed")));
}
