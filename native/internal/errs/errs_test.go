package errs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheOutermostClassCounts(t *testing.T) {
	inner := New(NotFound, "no file")
	require.Equal(t, NotFound, ClassOf(fmt.Errorf("reading: %w", inner)))
	require.Equal(t, Corrupt, ClassOf(New(Corrupt, "table: %w", inner)))
	require.Equal(t, Cancelled, ClassOf(fmt.Errorf("reading: %w", context.Canceled)))
	require.Equal(t, Internal, ClassOf(errors.New("surprise")))
}

func TestAFailureIsNeverTheEndOfAStream(t *testing.T) {
	err := New(Storage, "the connection broke: %w", io.EOF)
	require.NotErrorIs(t, err, io.EOF)
	require.EqualError(t, err, "the connection broke: EOF")
}
