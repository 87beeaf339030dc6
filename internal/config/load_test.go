package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

// sources is what a user gives: flags, NAME=value variables and a file's content.
type sources struct{ flags, variables, file string }

func (s sources) load(t *testing.T) (*Config, error) {
	t.Helper()
	for pair := range strings.FieldsSeq(s.variables) {
		name, text, _ := strings.Cut(pair, "=")
		t.Setenv(name, text)
	}
	if s.file != "" {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(s.file), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("BFPROXY_CONFIG", path)
	}
	flags := pflag.NewFlagSet("bfproxy", pflag.ContinueOnError)
	RegisterFlags(flags)
	if err := flags.Parse(strings.Fields(s.flags)); err != nil {
		return nil, err
	}
	return Load(flags)
}

func TestFlagBeatsVariableBeatsFileBeatsDefault(t *testing.T) {
	cfg, err := sources{
		flags:     "--max-clients 1",
		variables: "BFPROXY_MAX_CLIENTS=2 BFPROXY_MAX_ARGUMENTS=2",
		file:      "max-clients: 3\nmax-arguments: 3\nmax-reply-depth: 3\nbf-initial-size:\n",
	}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	got := [...]int{cfg.MaxClients, cfg.MaxArguments, cfg.MaxReplyDepth, int(cfg.InitialSize)}
	if want := [...]int{1, 2, 3, 100}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct {
		given sources
		holds func(*Config) bool
	}{
		{sources{file: "mirror-budget: 1.5 GiB"}, func(c *Config) bool { return c.MirrorBudget == 3<<29 }},
		{sources{file: "mirror-budget: 64mb"}, func(c *Config) bool { return c.MirrorBudget == 64<<20 }},
		{sources{file: "mirror-budget: 0"}, func(c *Config) bool { return c.MirrorBudget == 0 }},
		{sources{file: "sweep-interval: 0"}, func(c *Config) bool { return c.SweepInterval == 0 }},
		{sources{file: "backend-timeout: 1m30s"}, func(c *Config) bool { return c.BackendTimeout == 90*time.Second }},
		{sources{file: "protected-mode: No"}, func(c *Config) bool { return !c.ProtectedMode }},
		{sources{file: "max-clients: 0100"}, func(c *Config) bool { return c.MaxClients == 100 }},
		{sources{file: "backend-password: 0123"}, func(c *Config) bool { return c.Backend.Login().Password == "0123" }},
		{sources{file: "\ufeff---\r\nlisten: :7000\r\n"}, func(c *Config) bool { return c.Listen == ":7000" }},
		{sources{file: "# nothing yet\n"}, func(c *Config) bool { return c.Listen == "127.0.0.1:6380" && c.Bridge == nil }},
		{sources{flags: "--lend-login --protected-mode=false"}, func(c *Config) bool { return c.LendLogin && !c.ProtectedMode }},
		{sources{flags: "--bridge old:7000"}, func(c *Config) bool { return c.Bridge.String() == "redis://old:7000" }},
		{sources{variables: "BFPROXY_MAX_CLIENTS="}, func(c *Config) bool { return c.MaxClients == 20000 }},
		{
			sources{variables: "BFPROXY_SERVICE_HOST=h BFPROXY_SERVICE_PORT=6380 BFPROXY_SERVICE_PORT_RESP=6380 BFPROXY_PORT=tcp://h:6380 " +
				"BFPROXY_PORT_6380_TCP=tcp://h:6380 BFPROXY_PORT_6380_TCP_ADDR=h BFPROXY_ADMIN_PORT=tcp://h:9121"},
			func(c *Config) bool { return c.Admin == "" },
		},
	} {
		t.Run("", func(t *testing.T) {
			cfg, err := c.given.load(t)
			if err != nil || !c.holds(cfg) {
				t.Errorf("%q: got %+v, %v", c.given, cfg, err)
			}
		})
	}
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	for want, given := range map[string]sources{
		`line 2: "max-client" is not a setting`:      {file: "listen: :1\nmax-client: 5"},
		`"lisen" is not a setting`:                   {file: "listen: :1\n---\nlisen: :2"},
		`line 2: "listen" is set twice`:              {file: "listen: :1\nlisten: :2"},
		`"backend" takes one plain value`:            {file: "backend:\n  password: hunter2"},
		`"backend-password" takes one plain value`:   {file: "backend-password: !hunter2"},
		`"sentinel-password" takes one plain value`:  {file: "sentinel-password: &hunter2"},
		`unknown anchor`:                             {file: "backend-password: *hunter2"},
		`line 1: want one "name: value" a line`:      {file: "backend-password=hunter2"},
		`"BFPROXY_BACKEND_PASWORD" is not a setting`: {variables: "BFPROXY_BACKEND_PASWORD=hunter2"},
		`"BFPROXY_PORT" is not a setting`:            {variables: "BFPROXY_PORT=6380"},
		`absent.yaml: no such file`:                  {flags: "--config absent.yaml"},
		`backend-timeout: "10" is not`:               {file: "backend-timeout: 10"},
		`shutdown-timeout: "0" is not`:               {flags: "--shutdown-timeout 0"},
		`max-filter-size: "17GiB" is not`:            {flags: "--max-filter-size 17GiB"},
		`mirror-budget: "1e30" is not`:               {flags: "--mirror-budget 1e30"},
		`max-clients: "1,000" is not`:                {variables: "BFPROXY_MAX_CLIENTS=1,000"},
		`bf-error-rate: "NaN" is not`:                {flags: "--bf-error-rate NaN"},
		`lend-login: "maybe" is not`:                 {flags: "--lend-login=maybe"},
		`log-format: "xml" is not text or json`:      {flags: "--log-level loud --log-format xml"},
		`listen: "6380" is not`:                      {flags: "--listen 6380"},
		`announce: ":6380" is not`:                   {flags: "--announce :6380"},
		`backend: address 1 is not`:                  {flags: "--backend redis://app:hunter2"},
		`bridge: names the same server`:              {flags: "--backend cache --bridge redis://:hunter2@cache:6379"},
		`tls-cert-file and tls-key-file`:             {flags: "--tls-client-ca-file ca.pem"},
		`pprof: needs an admin address`:              {flags: "--pprof"},
	} {
		t.Run("", func(t *testing.T) {
			_, err := given.load(t)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: got %v, want %s and no password", given, err, want)
			}
		})
	}
}
