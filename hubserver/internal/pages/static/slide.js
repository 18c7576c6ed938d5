import { element } from "./dom.js";

element("full-screen").onclick = () => document.querySelector("main")?.requestFullscreen();
