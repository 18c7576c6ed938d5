import { element } from "./dom.js";
import { reloadOnceUp } from "./reload.js";

setTimeout(reloadOnceUp, 1000 * Number(element("early").dataset.reload));
