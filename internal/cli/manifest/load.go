package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	extensions = []string{".yaml", ".yml", ".json"}
	// A BOM is also found inside files that were joined.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")

	errNotRegular = errors.New("it is a pipe, a socket or a device: move it out of the folder, or name it with -f")
)

type file struct {
	name, text string
	// found is true for a file that was only found in a folder.
	found bool
}

type loader struct {
	files          []file
	seen           map[string]bool
	bytes, entries int
}

func load(paths []string, stdin io.Reader) ([]file, error) {
	l := &loader{seen: map[string]bool{}}
	for _, path := range paths {
		if err := l.add(path, stdin); err != nil {
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				path, err = cause.Path, cause.Err
			}
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
	}
	return l.files, nil
}

func (l *loader) add(path string, stdin io.Reader) error {
	if path == "-" {
		return l.read(file{name: "<stdin>"}, stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return l.search(path)
	default:
		return l.open(file{name: filepath.Clean(path)})
	}
}

// search follows no link to a folder below the first, so it cannot go round in circles.
func (l *loader) search(folder string) error {
	root := folder + string(filepath.Separator) // so that a link to a folder is followed
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		l.entries++
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case l.entries > maxFolderEntries:
			return errFolderEntries
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden, !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			return nil
		default:
			return l.openFound(path)
		}
	})
}

func (l *loader) openFound(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil || info.IsDir():
		return err
	case !info.Mode().IsRegular(): // to open a pipe that nobody writes to would wait for ever
		return &fs.PathError{Path: path, Err: errNotRegular}
	default:
		return l.open(file{name: path, found: true})
	}
}

func (l *loader) open(f file) error {
	if l.seen[f.name] {
		return nil
	}
	l.seen[f.name] = true
	in, err := os.Open(f.name)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	return l.read(f, in)
}

func (l *loader) read(f file, in io.Reader) error {
	if len(l.files) == maxFiles {
		return &fs.PathError{Path: f.name, Err: errFiles}
	}
	text, size, err := readText(in, maxBytes-l.bytes)
	if err != nil {
		return &fs.PathError{Path: f.name, Err: err}
	}
	f.text = text
	l.files, l.bytes = append(l.files, f), l.bytes+size
	return nil
}

// readText gives UTF-8 with plain line ends, and its size before those were changed. What is invalid is replaced.
func readText(in io.Reader, limit int) (text string, size int, err error) {
	decoded := transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	switch {
	case err != nil:
		return "", 0, err
	case len(data) > limit:
		return "", 0, errBytes
	default:
		return lineEnds.Replace(string(data)), len(data), nil
	}
}
