import { element } from "./dom.js";

// Unlike the link, a reload keeps the fragment.
element("onward").onclick = (event) => {
  event.preventDefault();
  location.reload();
};
