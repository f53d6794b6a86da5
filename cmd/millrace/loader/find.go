package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/s3"
)

const wildcards = "*?[{"

// Source is one file to load. Either it can be read at any place, or it is a stream.
type Source struct {
	Name   string
	open   func(context.Context) (store.Object, error)
	stream func() (io.ReadCloser, error)
}

// Finder turns a command's arguments into sources.
type Finder struct {
	Stdin      io.Reader
	S3Endpoint string              // empty for AWS
	Getenv     func(string) string // looks up the AWS keys
}

// Find expands files, folders, patterns, "-" and s3:// addresses, in their order. Each must yield a file.
func (f Finder) Find(ctx context.Context, args []string) (sources []Source, err error) {
	seen := map[string]bool{}
	for _, arg := range args {
		var found []Source
		switch {
		case arg == "-":
			found = []Source{{Name: "standard input", stream: func() (io.ReadCloser, error) { return io.NopCloser(f.Stdin), nil }}}
		case strings.HasPrefix(arg, "s3://"):
			found, err = f.inBucket(ctx, arg)
		case strings.Contains(arg, "://"):
			err = errors.New("only s3:// addresses can be read; pipe any other to standard input, and give - as the file")
		default:
			found, err = onDisk(arg)
		}
		if err == nil && len(found) == 0 {
			err = errors.New("no file is there; check the name (folders and patterns leave out names that start with . or _)")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot load %s: %w", arg, err)
		}
		for _, source := range found {
			if !seen[source.Name] {
				sources, seen[source.Name] = append(sources, source), true
			}
		}
	}
	return sources, nil
}

// wanted reports whether a pattern takes in a path, or a folder above it. What the pattern does not
// spell out must not start with . or _, as the markers and unfinished files of other tools do.
func wanted(pattern, path string) bool {
	spelled := strings.Split(pattern, "/")
	for part := range strings.SplitSeq(path, "/") {
		if hidden(part) && !slices.ContainsFunc(spelled, func(s string) bool { return hidden(s) && doublestar.MatchUnvalidated(s, part) }) {
			return false
		}
	}
	return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func onDisk(arg string) ([]Source, error) {
	folder, pattern := arg, "*"
	switch info, err := os.Stat(arg); {
	case errors.Is(err, fs.ErrNotExist):
		if !strings.ContainsAny(arg, wildcards) {
			return nil, errors.New("there is no such file or folder")
		}
		folder, pattern = doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(arg)))
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []Source{localFile(arg)}, nil
	case !info.IsDir(): // a pipe
		return []Source{{Name: arg, stream: func() (io.ReadCloser, error) { return os.Open(arg) }}}, nil
	}
	if _, err := os.Stat(folder); err != nil {
		return nil, err
	}
	tree := os.DirFS(folder)
	matches, err := doublestar.Glob(tree, pattern, doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	slices.Sort(matches)
	var sources []Source
	for _, match := range matches {
		err := fs.WalkDir(tree, match, func(path string, entry fs.DirEntry, err error) error {
			if !wanted(pattern, path) {
				return nil
			}
			if err == nil && !entry.IsDir() {
				sources = append(sources, localFile(filepath.Join(folder, path)))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func localFile(path string) Source {
	return Source{Name: path, open: func(context.Context) (store.Object, error) {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, errors.New("it is not a plain file; move it out of the folder, or name it by itself")
		}
		file, err := os.Open(path)
		return sizedFile{file, info.Size()}, err
	}}
}

// sizedFile is a file as far as it reached when it was opened.
type sizedFile struct {
	*os.File
	size int64
}

func (f sizedFile) Size() int64 { return f.size }

func (f Finder) inBucket(ctx context.Context, address string) ([]Source, error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	if f.Getenv("AWS_ACCESS_KEY_ID") == "" || f.Getenv("AWS_SECRET_ACCESS_KEY") == "" {
		return nil, errors.New("there are no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	bucket, err := s3.New(config.Store{URL: "s3://" + name, Endpoint: f.S3Endpoint}, f.Getenv)
	if err != nil {
		return nil, err
	}
	object := func(key string) Source {
		return Source{Name: "s3://" + name + "/" + key, open: func(ctx context.Context) (store.Object, error) { return bucket.Open(ctx, key) }}
	}
	prefix := key
	if wild := strings.IndexAny(key, wildcards); wild >= 0 {
		prefix = key[:wild]
	} else if key != "" && !strings.HasSuffix(key, "/") { // a key may be readable where listing is not allowed
		switch opened, err := bucket.Open(ctx, key); {
		case err == nil:
			return []Source{object(key)}, opened.Close()
		case !errors.Is(err, store.ErrNotFound):
			return nil, err
		}
		prefix += "/"
	}
	infos, err := bucket.List(ctx, prefix, "")
	if err != nil {
		return nil, err
	}
	pattern := strings.TrimSuffix(key, "/")
	if pattern == "" {
		pattern = "*"
	}
	var sources []Source
	for _, info := range infos {
		if info.Key == key {
			return []Source{object(key)}, nil
		}
		if wanted(pattern, info.Key) {
			sources = append(sources, object(info.Key))
		}
	}
	return sources, nil
}
