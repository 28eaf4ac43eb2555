package store_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

func TestStagedFilesAppearOnlyWhenPublished(t *testing.T) {
	eachStore(t, func(t *testing.T, plain store.Store) {
		s := plain.(store.Stager)
		stage := func(path string, data []byte) (sent store.Pending) {
			upload, err := s.CreateStaged(t.Context(), path)
			require.NoError(t, err)
			defer upload.Abort()
			_, err = upload.Write(data)
			require.NoError(t, err)
			pending, err := upload.Stage()
			require.NoError(t, err)
			text, err := json.Marshal(pending)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &sent))
			return sent
		}
		data := noise(1, multipartSize)
		winner, loser, other := stage("d/a", data), stage("d/a", []byte("lost")), stage("d/b", []byte("b"))
		require.Empty(t, slices.DeleteFunc(list(t, s, "d"), func(path string) bool { return store.IsPending(path[len("d/"):]) }))

		require.NoError(t, s.Publish(t.Context(), "d/a", winner))
		s.Sweep(t.Context(), "d", []string{"a"})
		require.Error(t, s.Publish(t.Context(), "d/a", loser))
		requireError(t, s.Publish(t.Context(), "d/b", store.Pending{Token: "../x"}), errs.InvalidInput)
		require.NoError(t, s.Publish(t.Context(), "d/b", other))
		requireContent(t, s, "d/a", data)
		require.Equal(t, []string{"d/a", "d/b"}, list(t, s, ""))
	})
}
