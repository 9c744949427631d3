package mysql

import (
	"os"
	"strings"
	"testing"
)

// Those whose job may not create tables copy this statement from the manual.
func TestManualHasTheCommitTable(t *testing.T) {
	page, err := os.ReadFile("../../docs/connectors/mysql.md")
	if want := "CREATE TABLE weir_commits" + ledgerColumns + ";"; !strings.Contains(string(page), want) {
		t.Errorf("the manual lacks this statement (%v):\n%s", err, want)
	}
}
