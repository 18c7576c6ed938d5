// Command serve is the web app in the testbed's image: serve ADDRESS FOLDER.
// busybox's httpd will not do, since under the testbed's gVisor it drops a
// connection whose request is a little late.
//
// As "serve guest", it is the conformance suite's guest.
package main

import (
	"log"
	"net/http"
	"os"

	"github.com/sandhub/sandhub/internal/testkit/sandboxtest/guest"
)

func main() {
	if os.Args[1] == "guest" {
		guest.Main(os.Args[2:])
	}
	log.Fatal(http.ListenAndServe(os.Args[1], http.FileServer(http.Dir(os.Args[2]))))
}
