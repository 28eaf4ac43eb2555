package store

// A draft is a file under a temporary name. It is sent in parts, and survives the loss of a
// NameNode or a DataNode, which the client's own writers do not:
//
//   - A part is kept until every DataNode of the pipeline has synced it.
//   - If the first part fails, the draft starts again under a new name. So a create whose reply was
//     lost is never mistaken for another writer's file.
//   - If a later part fails, the NameNode is made to close the file. It then ends somewhere inside
//     that part, and the rest is appended.

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"path"

	"github.com/colinmarc/hdfs/v2"

	"lakeio/native/internal/errs"
)

const (
	// A NameNode goes on choosing a dead DataNode for ten minutes, and the client cannot ask it not
	// to. In a small cluster only a shorter pipeline avoids it.
	shortPipeline    = 2
	brokenPipelines  = 2 // before it is tried
	maxBytesPerWrite = 256 << 10
)

type hdfsDraft struct {
	store  *hdfsStore
	target string
	naming func(token string) string

	token, name string // of the latest attempt; empty before the first
	id          uint64
	blockSize   int64
	synced      int64

	link   *hdfsLink // holds the lease of writer
	writer *hdfs.FileWriter
	broken int // pipelines
}

// send adds a part. After the last one the file is closed.
func (d *hdfsDraft) send(ctx context.Context, body *part, last bool) error {
	err := d.store.retry(ctx, "write", d.target, func() (err error) {
		if d.link == nil {
			if d.link, err = d.store.take(ctx); err != nil {
				return err
			}
		}
		err = d.link.run(ctx, func(*hdfsLink) error { return d.attempt(body, last) })
		if err != nil || last {
			d.hangUp()
		}
		if hdfs.IsErrWritePipelineFailed(err) {
			d.broken++
		} else if isAbsent(err) {
			return errs.New(errs.Storage, "%s was deleted while it was being written; write it again", d.store.uri(d.target))
		}
		return err
	})
	d.synced += body.size
	return err
}

func (d *hdfsDraft) attempt(body *part, last bool) (err error) {
	size := d.synced
	switch {
	case d.writer != nil:
	case d.synced == 0:
		err = d.create()
	default:
		size, err = d.reopen(d.synced + body.size)
	}
	if err == nil && d.writer != nil {
		err = d.write(body, size)
	}
	if err != nil || !last {
		return err
	}
	return d.close()
}

func (d *hdfsDraft) replication() (now, wanted int) {
	wanted = cmp.Or(d.store.cluster.Replication, d.link.defaults.Replication)
	if d.broken >= brokenPipelines {
		return min(wanted, shortPipeline), wanted
	}
	return wanted, wanted
}

func (d *hdfsDraft) create() (err error) {
	client, umask := d.link.client, d.store.cluster.Umask
	if d.name != "" {
		if err := unlessAbsent(client.Remove(d.name)); err != nil {
			return err
		}
	}
	d.token = rand.Text()[:10]
	d.name, d.blockSize = d.naming(d.token), cmp.Or(d.store.cluster.BlockSize, d.link.defaults.BlockSize)
	copies, _ := d.replication()
	if d.writer, err = client.CreateFile(d.name, copies, d.blockSize, 0o666&^umask); isAbsent(err) {
		if err := client.MkdirAll(path.Dir(d.name), fs.ModePerm&^umask); err != nil {
			return err
		}
		d.writer, err = client.CreateFile(d.name, copies, d.blockSize, 0o666&^umask)
	}
	if err != nil {
		return err
	}
	info, err := client.Stat(d.name)
	if err != nil {
		return err
	}
	if policy := erasureCode(info); policy != "" {
		return errs.New(errs.Storage, "cannot write %s: its folder is erasure-coded (%s), and only replicated files can be "+
			"written; run hdfs ec -setPolicy -replicate -path on the warehouse or the folder", d.store.uri(d.target), policy)
	}
	d.id = fileID(info)
	return nil
}

// reopen returns the size that the file has kept. It opens a writer only if that is short of end.
func (d *hdfsDraft) reopen(end int64) (size int64, err error) {
	client := d.link.client
	if err := d.store.await(d.link, func() (bool, error) { return client.RecoverLease(d.name) }); err != nil {
		return 0, err
	}
	info, err := client.Stat(d.name)
	if err != nil {
		return 0, err
	}
	if size = info.Size(); fileID(info) != d.id || size < d.synced || size > end {
		return 0, errs.New(errs.Storage, "HDFS lost a part of %s while it was being written; write it again", d.store.uri(d.target))
	}
	if size == end {
		return size, nil
	}
	if now, wanted := d.replication(); now != wanted {
		if err := client.SetReplication(d.name, uint16(now)); err != nil {
			return 0, err
		}
	}
	d.writer, err = client.Append(d.name)
	return size, err
}

// write sends what the file, which has the given size, lacks of a part.
func (d *hdfsDraft) write(body *part, size int64) error {
	start := d.synced
	for _, chunk := range body.chunks {
		for end := start + int64(len(chunk)); size < end; {
			n := min(end-size, d.blockSize-size%d.blockSize, maxBytesPerWrite)
			if _, err := d.writer.Write(chunk[size-start:][:n]); err != nil {
				return err
			}
			// A sync covers only the block that is open.
			if size += n; size%d.blockSize == 0 {
				if err := d.writer.Sync(); err != nil {
					return err
				}
			}
		}
		start += int64(len(chunk))
	}
	return d.writer.Sync()
}

func (d *hdfsDraft) close() error {
	if d.writer != nil {
		err := d.store.await(d.link, func() (bool, error) {
			if err := d.writer.Close(); !hdfs.IsErrReplicating(err) {
				return true, err
			}
			return false, nil
		})
		if err != nil {
			return err
		}
		d.writer = nil
	}
	if now, wanted := d.replication(); now != wanted {
		return d.link.client.SetReplication(d.name, uint16(wanted))
	}
	return nil
}

func (d *hdfsDraft) hangUp() {
	if d.writer != nil {
		// Only Abandon stops the writer's goroutines. It would also make the NameNode drop the open
		// block, with the parts that are synced, so its request must find the socket closed.
		d.link.cut()
		_ = d.writer.Abandon()
		d.writer = nil
	}
	if d.link != nil {
		d.store.give(d.link)
		d.link = nil
	}
}

// discard removes the draft if it can, even when ctx has ended. Otherwise vacuum does.
func (d *hdfsDraft) discard(ctx context.Context) {
	if d.hangUp(); d.name != "" {
		d.store.tidy(ctx, func(client *hdfs.Client) error { return unlessAbsent(client.Remove(d.name)) })
	}
}

func (s *hdfsStore) tidy(ctx context.Context, calls func(*hdfs.Client) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.limits.cleanUp)
	defer cancel()
	_ = s.call(ctx, "tidy", s.root, func(link *hdfsLink) error { return calls(link.client) })
}
