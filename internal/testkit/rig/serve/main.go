// Command serve is the web app in the testbed's image: serve ADDRESS FOLDER.
// busybox's httpd will not do, since under the testbed's gVisor it drops a
// connection whose request is a little late.
package main

import (
	"log"
	"net/http"
	"os"
)

func main() {
	log.Fatal(http.ListenAndServe(os.Args[1], http.FileServer(http.Dir(os.Args[2]))))
}
