// Package guest is the program that the conformance suite runs inside sandboxes,
// for what a shell cannot do.
package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// Main runs one of these commands, and exits:
//
//	listen PORT...              at $HOST, and answer HTTP with the port
//	call PATH HEADER:VALUE...   post "body" to $GATEWAY, and print the answer
//	get URL                     through the proxy that the variables name, and print the status
//	connect TIMEOUT ADDRESS...  directly and all at once, and print those that accept
func Main(args []string) {
	commands := map[string]func([]string) error{"listen": listen, "call": call, "get": get, "connect": connect}
	if err := commands[args[0]](args[1:]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func isPath(place string) bool { return strings.HasPrefix(place, "/") }

func listen(ports []string) error {
	host, failed := os.Getenv("HOST"), make(chan error)
	for _, port := range ports {
		network, address := "tcp", net.JoinHostPort(host, port)
		if isPath(host) {
			network, address = "unix", host+"-"+port
		}
		listener, err := net.Listen(network, address)
		if err != nil {
			return err
		}
		go func() {
			failed <- http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, port) }))
		}()
	}
	return <-failed
}

func call(args []string) error {
	gateway, transport := os.Getenv("GATEWAY"), &http.Transport{Proxy: http.ProxyFromEnvironment}
	if socket := gateway; isPath(socket) {
		gateway = "http://localhost"
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	}
	request, err := http.NewRequest(http.MethodPost, gateway+args[0], strings.NewReader("body"))
	if err != nil {
		return err
	}
	for _, header := range args[1:] {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Add(name, value)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, response.Body)
	return errors.Join(err, response.Body.Close())
}

func get(args []string) error {
	response, err := http.Get(args[0])
	if err != nil {
		return err
	}
	fmt.Print(response.StatusCode)
	return response.Body.Close()
}

func connect(args []string) error {
	timeout, err := time.ParseDuration(args[0])
	if err != nil {
		return err
	}
	var attempts sync.WaitGroup
	for _, address := range args[1:] {
		attempts.Go(func() {
			if conn, err := net.DialTimeout("tcp", address, timeout); err == nil {
				fmt.Println(address)
				_ = conn.Close()
			}
		})
	}
	attempts.Wait()
	return nil
}
