// The globals that xterm's scripts define, for type-checking the browser scripts.
declare const Terminal: typeof import("@xterm/xterm").Terminal;
declare const FitAddon: typeof import("@xterm/addon-fit");
declare const WebLinksAddon: typeof import("@xterm/addon-web-links");
