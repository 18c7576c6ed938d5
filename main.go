// Command terraform-provider-sandhub is the Terraform provider for sandhub.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/sandhub/sandhub/provider"
)

// version is set by the linker.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "run on its own, for a debugger to attach to")
	flag.Parse()

	opts := providerserver.ServeOpts{Address: "registry.terraform.io/sandhub/sandhub", Debug: *debug}
	if err := providerserver.Serve(context.Background(), provider.New(version), opts); err != nil {
		log.Fatal(err)
	}
}
