import { signIn } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { errorText, toast } from "../parts.js";
import { refresh } from "../route.js";

export function login(reason) {
  function onsubmit(event) {
    event.preventDefault();
    const text = event.target.elements.secret.value;
    event.target.reset();
    signIn(text).then(refresh, (error) => toast(capital(error.message), "bad"));
  }
  return h("section.card.login",
    h("h1", "Sign in"),
    reason && h("p", { role: "alert" }, errorText(capital(reason) + ".")),
    h("p", "On the node, run ", h("code", "syncline login"), " and open the link that it prints."),
    h("form", { onsubmit },
      h("label", { for: "secret" }, "Or paste that link, or an admin token"),
      h("div.row",
        h("input", { id: "secret", type: "password", autocomplete: "off", required: true }),
        h("button.primary", "Sign in"))));
}
