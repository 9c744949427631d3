package sdk

import "unsafe"

const inModule = true

func fail(err error) {
	if err == nil {
		hostFail("sdk.Fail was called with no error")
		return
	}
	hostFail(err.Error())
}

func hostParam(name string) (string, bool) {
	n := readParam(name, nil, 0)
	if n <= 0 {
		return "", n == 0
	}
	value := make([]byte, n)
	readParam(name, unsafe.Pointer(&value[0]), uint32(n))
	return string(value), true
}

//go:wasmimport weir fail
func hostFail(message string)

//go:wasmimport weir log
func hostLog(message string)

//go:wasmimport weir param
func readParam(name string, buffer unsafe.Pointer, size uint32) int32

//go:wasmimport weir memory_limit
func hostMemoryLimit() int64

//go:wasmimport weir next
func hostNext(events unsafe.Pointer, room uint32, changes unsafe.Pointer, count uint32) uint32

//go:wasmimport weir list_append
func hostListAppend(item unsafe.Pointer)

//go:wasmimport weir list_read
func hostListRead(count unsafe.Pointer) unsafe.Pointer

//go:wasmimport weir list_clear
func hostListClear()
