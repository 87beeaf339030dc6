package endpoint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mustParse(t *testing.T, url string, o Options) *Endpoint {
	t.Helper()
	e, err := Parse(url, o)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	return e
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		url, want string
		login     Login
	}{
		{"cache", "redis://cache:6379", Login{}},
		{"a:1, [::1],[::1]:2", "redis://a:1,[::1]:6379,[::1]:2", Login{}},
		{"REDIS://cache/", "redis://cache:6379", Login{}},
		{"redis://:pw@cache:1/2", "redis://cache:1/2", Login{Password: "pw"}},
		{"redis://app@cache?db=3", "redis://cache:6379/3", Login{User: "app"}},
		{"rediss://app:a/b@c:d?e#f,+%25@cache", "rediss://cache:6379", Login{"app", "a/b@c:d?e#f,+%"}},
		{"/run/redis@1.sock", "unix:///run/redis@1.sock", Login{}},
		{"unix://app:pw@/run/r.sock?db=1", "unix:///run/r.sock?db=1", Login{"app", "pw"}},
		{"redis+sentinel://s1,s2:1/main", "redis+sentinel://s1:26379,s2:1/main", Login{}},
		{"rediss+sentinel://app:pw@s1/main/4", "rediss+sentinel://s1:26379/main/4", Login{"app", "pw"}},
	} {
		e := mustParse(t, c.url, Options{})
		if e.String() != c.want || e.Login() != c.login || e.SentinelLogin() != (Login{}) {
			t.Errorf("%s: got %s with %q and %q, want %s with %q", c.url, e, e.Login(), e.SentinelLogin(), c.want, c.login)
		}
	}
}

func TestErrorsSayWhyAndHideThePassword(t *testing.T) {
	for _, c := range []struct {
		url     string
		options Options
		want    string
	}{
		{"", Options{}, "address 1"},
		{"redis://app:hunter2", Options{}, "address 1"},
		{"redis://:hunter2@a:1,b:0", Options{}, "address 2"},
		{"redis://a:65536", Options{}, "address 1"},
		{"http://:hunter2@cache", Options{}, "starts with redis://"},
		{"redis://:hunter2%zz@cache", Options{}, "%25"},
		{"redis://:hunter2@a,redis://:hunter2@b", Options{}, "several hosts"},
		{"redis://cache/hunter2", Options{}, "database must be a number"},
		{"redis://cache/1?db=2", Options{}, "database is given twice"},
		{"redis://cache?password=hunter2", Options{}, "db=N"},
		{"unix://redis.sock", Options{}, "absolute path"},
		{"redis+sentinel://:hunter2@s1", Options{}, "names the master"},
		{"redis://:hunter2@cache", Options{Password: "hunter2"}, "given twice"},
		{"cache", Options{Password: "hunter2", PasswordFile: "file"}, "given twice"},
		{"cache", Options{PasswordFile: os.DevNull}, "is empty"},
		{"cache", Options{CAFile: "ca.pem"}, "rediss://"},
		{"cache", Options{SentinelPassword: "hunter2"}, "redis+sentinel://"},
		{"rediss://cache", Options{CAFile: os.DevNull}, "no PEM certificate"},
		{"rediss://cache", Options{CertFile: "cert.pem"}, "go together"},
	} {
		_, err := Parse(c.url, c.options)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", c.url, err, c.want)
		}
	}
}

func TestReloadReplacesAllSecretsOrNone(t *testing.T) {
	dataFile, sentinelFile := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "sentinel")
	write := func(data, sentinel string) {
		for path, content := range map[string]string{dataFile: data, sentinelFile: sentinel} {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("one", "two")
	e := mustParse(t, "redis+sentinel://app@s1/main", Options{PasswordFile: dataFile, SentinelUser: "watch", SentinelPasswordFile: sentinelFile})
	write("three \r\n", "four\n")
	if err := e.Reload(); err != nil {
		t.Fatal(err)
	}
	write("five", "")
	if err := e.Reload(); err == nil {
		t.Error("an empty password file was accepted")
	}
	if e.Login() != (Login{"app", "three "}) || e.SentinelLogin() != (Login{"watch", "four"}) {
		t.Errorf("got %q and %q", e.Login(), e.SentinelLogin())
	}
}

func TestServerName(t *testing.T) {
	for _, c := range []struct{ url, override, node, want string }{
		{"rediss://cluster.example", "", "node1.example:6379", "node1.example"},
		{"rediss://cluster.example", "", "192.0.2.1:6379", "cluster.example"},
		{"rediss://cluster.example,192.0.2.1", "", "192.0.2.1:6379", "192.0.2.1"},
		{"rediss://192.0.2.1", "", "192.0.2.2:6379", "192.0.2.2"},
		{"rediss+sentinel://s1.example/main", "", "192.0.2.1:6379", "192.0.2.1"},
		{"rediss://cluster.example", "other.example", "node1.example:6379", "other.example"},
	} {
		if got := mustParse(t, c.url, Options{ServerName: c.override}).serverName(c.node); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
