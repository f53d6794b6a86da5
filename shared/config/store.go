package config

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Store says where master data, views and snapshots are kept. Its zero value is the data folder.
type Store struct {
	URL          string // s3://bucket/prefix or file:///a/folder
	Endpoint     string // as in http://127.0.0.1:9000; empty for AWS
	Region       string
	InstanceRole bool // take keys from the machine, not from the environment
	Encryption   Encryption
}

// The kinds of server-side encryption.
const (
	SSES3  = "sse-s3"
	SSEKMS = "sse-kms"
)

// Encryption is what S3 is asked to do with each object. Its zero value leaves that to the bucket.
type Encryption struct {
	Type  string
	KeyID string // of SSEKMS; empty for the server's default key
}

// Folder returns the folder that a file:// URL names.
func (s Store) Folder() (dir string, ok bool) {
	u, err := url.Parse(s.URL)
	if err != nil || u.Scheme != "file" || u.Host != "" || !path.IsAbs(u.Path) {
		return "", false
	}
	return filepath.FromSlash(u.Path), true
}

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// Bucket returns the parts of an s3:// URL. The prefix is empty or ends in a slash.
func (s Store) Bucket() (bucket, prefix string, ok bool) {
	u, err := url.Parse(s.URL)
	if err != nil || u.Scheme != "s3" || !bucketName.MatchString(u.Host) {
		return "", "", false
	}
	if folder := strings.TrimSuffix(u.Path, "/"); folder != "" {
		if path.Clean(folder) != folder || folder == "/" {
			return "", "", false
		}
		prefix = folder[1:] + "/"
	}
	return u.Host, prefix, true
}

func readStore(n node) Store {
	if n.blank() {
		return Store{}
	}
	s := n.section("url", "endpoint", "region", "instance_role", "encryption")
	c := Store{
		URL:          parsed(s.need("url", "url: s3://bucket/prefix"), parseStoreURL, ""),
		Endpoint:     parsed(s.get("endpoint"), parseEndpoint, ""),
		Region:       parsed(s.get("region"), parseRegion, ""),
		InstanceRole: parsed(s.get("instance_role"), parseBool, false),
		Encryption:   readEncryption(s.get("encryption")),
	}
	if _, local := c.Folder(); local && c != (Store{URL: c.URL}) {
		n.fail("endpoint, region, instance_role and encryption apply only to an s3:// url; remove them")
	}
	return c
}

func readEncryption(n node) Encryption {
	if n.absent() || n.is(yaml.ScalarNode) {
		return Encryption{Type: parsed(n, parseEncryption, "")}
	}
	s := n.section("type", "key_id")
	e := Encryption{Type: parsed(s.need("type", "type: sse-kms"), parseEncryption, ""), KeyID: parsed(s.get("key_id"), parseKeyID, "")}
	if e.Type == SSES3 && e.KeyID != "" {
		s.get("key_id").fail("sse-s3 takes no key; remove it, or write `type: sse-kms`")
	}
	return e
}

func parseEncryption(text string) (string, error) {
	if kind := strings.ToLower(text); kind == SSES3 || kind == SSEKMS {
		return kind, nil
	}
	return "", errors.New("cannot read the kind of encryption: write sse-s3 or sse-kms")
}

func parseKeyID(text string) (string, error) {
	if !isWord(text) {
		return "", errors.New("cannot read the key's name: write its id, its ARN or an alias, as in alias/analytics")
	}
	return text, nil
}

// No error quotes a URL, since it may hold a password.

func parseStoreURL(text string) (string, error) {
	if u, err := url.Parse(text); err == nil && u.User != nil {
		return "", errors.New("cannot take keys from the URL; put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	_, local := Store{URL: text}.Folder()
	_, _, remote := Store{URL: text}.Bucket()
	if !local && !remote || strings.ContainsAny(text, "?#") {
		return "", errors.New("cannot read the URL: write s3://bucket/prefix, where the bucket has 3 to 63 small letters, " +
			"digits, dots and dashes, or file:///a/folder, with three slashes; a server's address goes in endpoint")
	}
	return text, nil
}

// parseBaseURL returns an HTTP URL without a slash at its end.
func parseBaseURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", errors.New("cannot read the URL: write http://host:port or https://host, without a user, password or query")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func parseEndpoint(text string) (string, error) {
	base, err := parseBaseURL(text)
	if strings.Count(base, "/") > len("//") {
		return "", errors.New("an endpoint has no path; name the bucket in url, as in s3://bucket/prefix")
	}
	return base, err
}

var regionName = regexp.MustCompile(`^[\w-]{1,64}$`)

func parseRegion(text string) (string, error) {
	if !regionName.MatchString(text) {
		return "", errors.New("cannot read the region: write letters, digits and dashes, as in eu-central-1")
	}
	return text, nil
}

// Cache holds the budget, in bytes, for local copies of a remote store's files.
type Cache struct {
	Disk int64
}

func readCache(n node) Cache {
	return Cache{Disk: parsed(n.section("disk").get("disk"), parseSize, 10<<30)}
}
