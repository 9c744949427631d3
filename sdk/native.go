//go:build !wasip1

package sdk

import (
	"log"
	"unsafe"
)

// Outside a module there is no host. These let go test call a module's functions.

const inModule = false

func fail(err error)                             { panic(failure{err}) }
func hostLog(message string)                     { log.Print(message) }
func hostParam(string) (string, bool)            { return "", false }
func hostListAppend(unsafe.Pointer)              {}
func hostListRead(unsafe.Pointer) unsafe.Pointer { return nil }
func hostListClear()                             {}

func hostNext(unsafe.Pointer, uint32, unsafe.Pointer, uint32) uint32 { return 0 }
