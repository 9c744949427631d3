// Command freeport prints as many free loopback ports as its argument says.
//
// They lie below the range that the kernel gives to outgoing connections, so
// none is taken by a client while its server restarts.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
)

const lowest, highest = 20000, 32000

func main() {
	count, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal("usage: freeport COUNT")
	}
	var ports []string
	for _, offset := range rand.Perm(highest - lowest) {
		port := strconv.Itoa(lowest + offset)
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		_ = listener.Close()
		if ports = append(ports, port); len(ports) == count {
			fmt.Println(strings.Join(ports, " "))
			return
		}
	}
	log.Fatalf("found only %d free ports", len(ports))
}
