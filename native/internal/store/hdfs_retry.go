package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/hadoop"
)

const (
	// failoverTime is how long a request is repeated. It outlasts an automatic failover.
	failoverTime = time.Minute

	hdfsDoublings = 4
)

var errNoNameNode = errors.New("no NameNode is active")

// call makes calls on a link until they succeed or cannot. They must be safe to repeat, also when
// they took effect and only the reply was lost.
func (s *hdfsStore) call(ctx context.Context, action, name string, calls func(*hdfsLink) error) error {
	return s.retry(ctx, action, name, func() error {
		if err := s.calls.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.calls.Release(1)
		link, err := s.take(ctx)
		if err != nil {
			return err
		}
		defer s.give(link)
		return link.run(ctx, calls)
	})
}

func (s *hdfsStore) retry(ctx context.Context, action, name string, attempt func() error) error {
	var giveUp time.Time
	for failures := 1; ; failures++ {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := cancelled(ctx); err != nil {
			return err
		}
		if hasClass(err) {
			return err
		}
		if failures == 1 {
			giveUp = time.Now().Add(s.patience)
		}
		hopeless := !s.answered.Load() || isDamaged(err)
		if !isTransient(err) || time.Now().After(giveUp) || (hopeless && failures >= fewAttempts) {
			class, cause := s.explain(err)
			return errs.New(class, "cannot %s %s: %s", action, s.uri(name), cause)
		}
		s.closeIdle(everyLink) // they may lead to the same dead NameNode
		pause := s.limits.backoff << min(failures-1, hdfsDoublings)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return cancelled(ctx)
		}
	}
}

// await asks the NameNode again until it has heard from the DataNodes.
func (s *hdfsStore) await(link *hdfsLink, done func() (bool, error)) error {
	giveUp := time.Now().Add(s.limits.stall)
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(giveUp) {
			return errors.New("the DataNodes have not confirmed its last block")
		}
		select {
		case <-time.After(pause):
		case <-link.life.Done():
			return link.life.Err()
		}
	}
}

func hasClass(err error) bool {
	class := errs.ClassOf(err)
	return errors.Is(err, class)
}

// javaError is an exception that a NameNode threw.
type javaError interface {
	error
	hdfs.Error
}

// exception returns the bare name of the Java class behind an error, if it has one.
func exception(err error) (name string, thrown javaError) {
	thrown, ok := errors.AsType[javaError](err)
	if !ok {
		return "", nil
	}
	name = thrown.Exception()
	return name[strings.LastIndexByte(name, '.')+1:], thrown
}

func isAbsent(err error) bool {
	name, _ := exception(err)
	return errors.Is(err, fs.ErrNotExist) || name == "FileNotFoundException"
}

// isDamaged reports that the last replica tried failed its checksum. The client hides that error.
func isDamaged(err error) bool { return err.Error() == "invalid checksum" }

func isTransient(err error) bool {
	name, thrown := exception(err)
	switch name {
	case "":
		refusals := []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid}
		return !hasClass(err) && !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
	case "RetriableException", "SafeModeException", "ObserverRetryOnActiveException",
		"NotReplicatedYetException", "RecoveryInProgressException", "AlreadyBeingCreatedException":
		return true
	case "IOException": // such as too few DataNodes, just after a restart
		return slices.Contains([]string{"addBlock", "updateBlockForPipeline", "complete", "append"}, thrown.Method())
	default:
		return false
	}
}

func (s *hdfsStore) explain(err error) (errs.Class, string) {
	if wrapper, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapper.Err // it may name a temporary file
	}
	name, thrown := exception(err)
	cause := err.Error()
	if thrown != nil {
		cause, _, _ = strings.Cut(thrown.Message(), "\n") // a stack trace follows
	}
	switch {
	case isAbsent(err):
		return errs.NotFound, "it does not exist"
	case errors.Is(err, fs.ErrPermission), name == "AccessControlException":
		who := "the Kerberos principal"
		if s.cluster.Kerberos == nil {
			who = fmt.Sprintf("the user %q", s.cluster.Client.User)
		}
		return errs.Storage, fmt.Sprintf("permission denied; give %s access to the folder, or choose another with %s", who, hadoop.UserOption)
	case errors.Is(err, fs.ErrExist), name == "ParentNotDirectoryException":
		return errs.Storage, "a file or a folder is in the way; move it, or use another path"
	case name == "InvalidPathException", name == "FSLimitException$PathComponentTooLongException":
		return errs.InvalidInput, cause + "; use another name"
	case strings.HasSuffix(name, "QuotaExceededException"):
		return errs.Storage, cause + "; free some space, or raise the quota with hdfs dfsadmin"
	case name == "SafeModeException", name == "RetriableException":
		return errs.Storage, cause + "; try again when the NameNode has left safe mode"
	case isDamaged(err):
		return errs.Corrupt, "no replica of a block passes its checksum; run hdfs fsck on it"
	case errors.Is(err, errNoNameNode):
		return errs.Storage, cause + "; check that HDFS is running, that the port is its RPC port, and that " +
			"HADOOP_CONF_DIR holds the cluster's configuration, with its nameservices and its Kerberos settings"
	case thrown != nil:
		return errs.Storage, cause
	default:
		return errs.Storage, cause + "; check the DataNodes with hdfs dfsadmin -report, that this machine can reach them, " +
			"and that dfs.data.transfer.protection is the cluster's"
	}
}
