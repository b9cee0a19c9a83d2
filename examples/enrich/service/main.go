// Command service serves a made-up customer directory where the example's pipeline.yson expects one.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/flowgo/flowgo/examples/enrich/demo"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8377", "the `address` to serve on")
	delay := flag.Duration("delay", 10*time.Millisecond, "how long a look-up takes")
	flag.Parse()

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving the directory at http://%s", listener.Addr())
	server := &http.Server{Handler: demo.Directory(*delay), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}
