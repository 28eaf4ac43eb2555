package parquetio

import "context"

// VerifyUnread checks the bytes of a file of ours that a read of all its rows passes over: the
// leading magic, the page indexes, which only pruning uses, and the seal.
func (f *File) VerifyUnread(ctx context.Context) error {
	if err := f.verifyUnread(ctx); err != nil {
		return f.explain(err)
	}
	return nil
}

func (f *File) verifyUnread(ctx context.Context) error {
	head, err := f.bytesAt(ctx, span{0, int64(len(magic))})
	if err != nil {
		return err
	}
	if string(head) != magic {
		return corrupt("it does not start as a Parquet file does")
	}
	tail := span{max(0, f.body.to-sealBytes), f.file.Size()}
	for g := range f.groups {
		for _, k := range f.groups[g].chunks {
			tail = tail.cover(k.columnIndex).cover(k.offsetIndex)
		}
	}
	data, err := f.bytesAt(ctx, tail)
	if err != nil {
		return err
	}
	intact := func(sums checksums, sum int, at span) bool {
		return at.size() == 0 || sums.match(sum, data[at.from-tail.from:at.to-tail.from])
	}
	for g := range f.groups {
		for _, k := range f.groups[g].chunks {
			if !intact(k.sums, columnIndexSum, k.columnIndex) || !intact(k.sums, offsetIndexSum, k.offsetIndex) {
				return errBadIndexes
			}
		}
	}
	before, footer := data[:f.body.to-tail.from], data[f.body.to-tail.from:]
	if string(before[max(0, len(before)-sealBytes):]) != string(makeSeal(footer)) {
		return corrupt("the seal before its footer is broken")
	}
	return nil
}

func (f *File) bytesAt(ctx context.Context, at span) ([]byte, error) {
	if !(span{0, f.file.Size()}).contains(at) {
		return nil, errBadIndexes
	}
	if f.whole != nil {
		return f.whole[at.from:at.to], nil
	}
	data := make([]byte, at.size())
	return data, f.file.ReadAt(ctx, data, at.from)
}
