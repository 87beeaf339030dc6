package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestSampleFileHasEverySettingAtItsDefault(t *testing.T) {
	texts, err := readFile("../../config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sample := repositoryFile(t, "config.yaml")
	for _, s := range new(draft).settings() {
		if text, found := texts[s.name]; !found || text != s.fallback {
			t.Errorf("config.yaml: want %s set to %q", s.name, s.fallback)
		}
		if want := fmt.Sprintf("# %s\n%s:", s.help, s.name); !strings.Contains(sample, want) {
			t.Errorf("config.yaml lacks:\n%s", want)
		}
	}
}

func TestManualHasEverySettingWithItsDefault(t *testing.T) {
	_, tables, _ := strings.Cut(repositoryFile(t, "docs/configuration.md"), "\n## Settings\n")
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|(.*?)\\|").FindAllStringSubmatch(tables, -1) {
		documented[row[1]] = strings.Trim(row[2], " `")
	}
	for _, s := range new(draft).settings() {
		if fallback, found := documented[s.name]; !found || fallback != s.fallback {
			t.Errorf("docs/configuration.md: want a row for %s with the default %q", s.name, s.fallback)
		}
		delete(documented, s.name)
	}
	for name := range documented {
		t.Errorf("docs/configuration.md lists %s, which is not a setting", name)
	}
}
