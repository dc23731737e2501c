package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
)

const binDir = "/bin"

// files maps a path in the image to the file of this machine that goes there.
type files map[string]string

var libraryPath = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

// addProgram adds a program, and any shared libraries at the paths where its loader finds them here.
func (f files) addProgram(at, program string) error {
	f[at] = program
	binary, err := elf.Open(program)
	if err != nil {
		return fmt.Errorf("%s is not a Linux program: %w", program, err)
	}
	defer func() { _ = binary.Close() }()
	i := slices.IndexFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return nil
	}
	// ldd does not list the loader of a program that needs no library.
	name, err := io.ReadAll(binary.Progs[i].Open())
	if err != nil {
		return fmt.Errorf("read the name of the loader of %s: %w", program, err)
	}
	loader := string(bytes.TrimRight(name, "\x00"))
	f[loader] = loader
	listing, err := exec.Command("ldd", program).Output()
	if err != nil {
		return fmt.Errorf("list the libraries of %s with ldd: %w", program, err)
	}
	for _, match := range libraryPath.FindAllStringSubmatch(string(listing), -1) {
		f[match[1]] = match[1]
	}
	return nil
}

// addCertificates adds this machine's trusted roots, where Go looks first.
func (f files) addCertificates() error {
	const bundle = "/etc/ssl/certs/ca-certificates.crt"
	for _, source := range []string{
		os.Getenv("CA_BUNDLE"), bundle, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem",
	} {
		if source == "" {
			continue
		}
		if _, err := os.Stat(source); err == nil || source == os.Getenv("CA_BUNDLE") {
			f[bundle] = source
			return err
		}
	}
	return errors.New("found no CA certificates: set CA_BUNDLE to a PEM file of them")
}

// archive returns a layer in which root owns everything, and only /tmp can be written.
func (f files) archive() ([]byte, error) {
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	dirs := f.dirs()
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: dirs[dir]}); err != nil {
			return nil, err
		}
	}
	for _, at := range slices.Sorted(maps.Keys(f)) {
		if err := appendFile(w, at, f[at]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return layer.Bytes(), err
}

// dirs gives the mode of each directory.
func (f files) dirs() map[string]int64 {
	modes := map[string]int64{}
	for at := range f {
		for dir := path.Dir(at); dir != "/"; dir = path.Dir(dir) {
			modes[dir] = 0o755
		}
	}
	modes["/tmp"] = 0o1777
	return modes
}

func appendFile(w *tar.Writer, at, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: at[1:], Size: int64(len(content)), Mode: 0o644}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}
