package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// file is a member of an archive.
type file struct {
	name    string
	mode    int64
	content []byte
}

// commonFiles returns what the archives of all platforms hold.
func commonFiles() (files []file, err error) {
	tracked, err := output(host, "git", "ls-files", "LICENSE", "README.md", "CHANGELOG.md", "docs")
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(string(tracked)) {
		content, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, content})
	}
	for _, printed := range []struct{ name, command string }{
		{"millrace.schema.json", "schema"},
		{"completions/millrace.bash", "completion bash"},
		{"completions/_millrace", "completion zsh"},
		{"completions/millrace.fish", "completion fish"},
	} {
		content, err := output(host, "go", append([]string{"run", program}, strings.Fields(printed.command)...)...)
		if err != nil {
			return nil, err
		}
		files = append(files, file{printed.name, 0o644, content})
	}
	return files, nil
}

// platformFiles returns the program, and the notices of what is compiled into it.
func platformFiles(platform, version string) ([]file, error) {
	folder, err := os.MkdirTemp("", "millrace-release-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "millrace")
	if _, err := output(platform, "go", "build", "-ldflags=-s -w -X "+versionStamp+"=v"+version, "-o", path, program); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := notices(platform)
	return []file{{"millrace", 0o755, binary}, {"THIRD_PARTY_NOTICES.txt", 0o644, text}}, err
}

// pack returns a .tar.gz of one folder. It holds nothing of the machine, the user or the time of day.
func pack(folder string, files []file, modified time.Time) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}
