import { element } from "./dom.js";

// A fragment on the form's URL survives the redirect back to this page.
/** @type {HTMLFormElement} */ (element("again")).action += location.hash;
