package main

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASignalThatComesTwiceIsOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests, ended := make(chan os.Signal, 2), make(chan bool, 1)
		go func() {
			awaitSecond(requests)
			ended <- true
		}()

		requests <- syscall.SIGTERM
		time.Sleep(2 * echoTime)
		assert.Empty(t, ended, "an echo must not cut the cleaning up short")

		requests <- syscall.SIGINT
		synctest.Wait()
		assert.Len(t, ended, 1)
	})
}
