package client

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"

	buildv1 "capstan.dev/client/gen/capstan/build/v1"
)

// As much as a server unpacks.
const mostBytes = 256 << 20

// Directory gives the source at path in the directory root, all of which is sent, but for .git. Links are sent as links.
func Directory(root, path string) (*buildv1.Source, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	if err := errors.Join(pack(archive, os.DirFS(root)), archive.Close(), zipper.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", root, err)
	}
	return &buildv1.Source{Archive: packed.Bytes(), Path: path}, nil
}

func pack(archive *tar.Writer, tree fs.FS) error {
	var size int64
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > mostBytes {
			return errors.New("the directory holds more than 256 MiB")
		}
		return add(archive, tree, name, info.Mode())
	})
}

func add(archive *tar.Writer, tree fs.FS, name string, mode fs.FileMode) (err error) {
	header := tar.Header{Name: name, Mode: int64(mode.Perm())}
	var content []byte
	switch mode.Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(tree, name)
	default:
		content, err = fs.ReadFile(tree, name)
		header.Size = int64(len(content))
	}
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
