package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	fileFlag       = "config"
	variablePrefix = "BFPROXY_"
)

// RegisterFlags adds --config and a flag for each setting.
func RegisterFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false // the table keeps related settings together
	flags.Var(&flagText{kind: kindFile}, fileFlag, "YAML file of settings; variables and flags override it.")
	for _, s := range new(draft).settings() {
		flag := flags.VarPF(&flagText{kind: s.value.kind, text: s.fallback}, s.name, "", s.help)
		if s.value.kind == kindBool {
			flag.NoOptDefVal = "true"
		}
	}
}

// Load reads the settings from flags that RegisterFlags added and that have been
// parsed. A flag beats a variable, which beats the file, which beats the default.
func Load(flags *pflag.FlagSet) (*Config, error) {
	if err := checkVariables(os.Environ()); err != nil {
		return nil, err
	}
	sources := viper.New()
	for _, name := range append(names(), fileFlag) {
		sources.MustBindEnv(name, variable(name))
		// Not BindPFlag, which reads every switch that it cannot parse as false.
		flag := flags.Lookup(name)
		sources.SetDefault(name, flag.DefValue)
		if flag.Changed {
			sources.Set(name, flag.Value.String())
		}
	}
	if path := sources.GetString(fileFlag); path != "" {
		texts, err := readFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for name, text := range texts {
			sources.SetDefault(name, text)
		}
	}
	return build(func(s setting) string { return sources.GetString(s.name) })
}

// flagText keeps a flag as typed, so that one parser serves all three sources
// and pflag never quotes a secret in an error.
type flagText struct{ kind, text string }

func (f *flagText) Set(text string) error { f.text = text; return nil }
func (f *flagText) String() string        { return f.text }
func (f *flagText) Type() string          { return f.kind }

func names() (all []string) {
	for _, s := range new(draft).settings() {
		all = append(all, s.name)
	}
	return all
}

func variable(name string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// serviceLink matches the NAME=value pairs that Kubernetes puts in every pod
// for a Service called bfproxy or bfproxy-something.
var serviceLink = regexp.MustCompile(`^\w+_(SERVICE_HOST=|SERVICE_PORT\w*=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)`)

func checkVariables(environment []string) error {
	known := append(names(), fileFlag)
	var problems []error
	for _, pair := range environment {
		given, _, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(given, variablePrefix) || serviceLink.MatchString(pair) {
			continue
		}
		if !slices.ContainsFunc(known, func(name string) bool { return variable(name) == given }) {
			problems = append(problems, fmt.Errorf("variable %q is not a setting; bfproxy --help lists them", given))
		}
	}
	return errors.Join(problems...)
}
