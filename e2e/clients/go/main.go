// Command go-clients drives go-redis or rueidis: go-clients LIBRARY MODE PORT PASSWORD.
package main

import (
	"fmt"
	"os"
)

func main() {
	library, cluster, addr, password := os.Args[1], os.Args[2] == "cluster", "127.0.0.1:"+os.Args[3], os.Args[4]
	if library == "rueidis" {
		useRueidis(cluster, addr, password)
	} else {
		useGoRedis(cluster, addr, password)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// expect compares a value as fmt prints it. The panic's stack shows the line.
func expect[T any](got T, want string) {
	if fmt.Sprint(got) != want {
		panic(fmt.Sprintf("got %v, want %s", got, want))
	}
}
