//go:build e2e

package main

import (
	"fmt"
	"testing"
)

func TestTwoHundredKills(t *testing.T) {
	for i, v := range victims {
		t.Run(fmt.Sprint(i), func(t *testing.T) { survive(t, v, uint64(10+i), 200/len(victims)) })
	}
}
