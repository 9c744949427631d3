//go:build e2e

package manual_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// servers stand in for the addresses that a page shows. Each page has its own topics, queues, database and remote folders.
type servers struct {
	t *testing.T
	// own is the start of those names.
	own  string
	made map[string]bool
	// env has the secrets that the page leaves to the environment.
	env []string
}

func newServers(t *testing.T) *servers {
	return &servers{t: t, own: "manual_" + strings.ToLower(rand.Text()[:10]), made: map[string]bool{}}
}

// standIns map an address to what replaces it, given the address's last part. A server is needed only once it is named.
var standIns = []struct {
	address *regexp.Regexp
	replace func(s *servers, name string) string
}{
	{regexp.MustCompile(`localhost:9092/([\w-]+)`), func(s *servers, topic string) string { return s.broker("") + "/" + s.topic(topic) }},
	{regexp.MustCompile(`localhost:9092()`), (*servers).broker},
	{regexp.MustCompile(`localhost:5672()`), func(s *servers, _ string) string { return s.address("WEIR_AMQP").Host }},
	{regexp.MustCompile(`queue([= ]hello|[= ]orders)\b`), func(s *servers, queue string) string { return "queue" + queue + "_" + s.own }},
	{regexp.MustCompile(`localhost:3306/(shop)`), (*servers).database},
	{regexp.MustCompile(`s3://(bucket)`), (*servers).bucket},
	{regexp.MustCompile(`hdfs://(localhost:8020)`), (*servers).hdfs},
}

// host matches where a URL or an option points. The test servers are at 127.0.0.1, and their bucket is weir.
var host = regexp.MustCompile(`://(?:[^/@\s]*@)?([\w.-]+)|(localhost)`)

// resolve returns a script with the test servers' addresses, and makes what it takes for granted.
func (s *servers) resolve(script string) string {
	for _, standIn := range standIns {
		script = standIn.address.ReplaceAllStringFunc(script, func(match string) string {
			return standIn.replace(s, standIn.address.FindStringSubmatch(match)[1])
		})
	}
	for _, match := range host.FindAllStringSubmatch(script, -1) {
		if name := match[1] + match[2]; name != "127.0.0.1" && match[0] != "://weir" {
			s.t.Fatalf("no test server stands in for %s; use an address of standIns, or a text block:\n%s", name, script)
		}
	}
	return script
}

func (s *servers) once(what string, create func()) {
	if !s.made[what] {
		s.made[what] = true
		create()
	}
}

func (s *servers) address(key string) *url.URL {
	address, err := url.Parse(servicetest.Env(s.t, key))
	weirtest.Must(s.t, err)
	return address
}

func (s *servers) broker(string) string { return servicetest.Env(s.t, "WEIR_KAFKA") }

func (s *servers) topic(name string) string {
	t, name := s.t, s.own+"-"+name
	s.once(name, func() {
		client, err := kgo.NewClient(kgo.SeedBrokers(s.broker("")))
		weirtest.Must(t, err)
		t.Cleanup(client.Close)
		admin := kadm.NewClient(client)
		_, err = admin.CreateTopic(t.Context(), 1, 1, nil, name)
		weirtest.Must(t, err)
		t.Cleanup(func() { _, _ = admin.DeleteTopic(context.Background(), name) })
		for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
			if ends, err := admin.ListEndOffsets(t.Context(), name); err == nil && ends.Error() == nil && len(ends[name]) == 1 {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%s got no leader: %v", name, err)
			}
		}
	})
	return name
}

// database makes the tables that docs/connectors/mysql.md shows.
func (s *servers) database(name string) string {
	t, server := s.t, s.address("WEIR_MYSQL")
	s.once(name, func() {
		user := server.User.Username()
		password, _ := server.User.Password()
		s.env = append(s.env, "MYSQL_USER="+user, "MYSQL_PASSWORD="+password)
		db, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)/?multiStatements=true", user, password, server.Host))
		weirtest.Must(t, err)
		t.Cleanup(func() {
			_, _ = db.ExecContext(context.Background(), "DROP DATABASE "+s.own)
			db.Close()
		})
		tables := strings.Join(readPage(t, "docs/connectors/mysql.md").blocks[0].lines, "\n")
		_, err = db.ExecContext(t.Context(), fmt.Sprintf("CREATE DATABASE %s; USE %[1]s; %s", s.own, tables))
		weirtest.Must(t, err)
	})
	return server.Host + "/" + s.own
}

func (s *servers) bucket(name string) string {
	s.once(name, func() {
		s.env = append(s.env, "AWS_ENDPOINT_URL_S3="+servicetest.Env(s.t, "WEIR_S3_ENDPOINT"), "AWS_SESSION_TOKEN=",
			"AWS_ACCESS_KEY_ID="+servicetest.Env(s.t, "WEIR_S3_ACCESS_KEY"), "AWS_SECRET_ACCESS_KEY="+servicetest.Env(s.t, "WEIR_S3_SECRET_KEY"))
	})
	return servicetest.Env(s.t, "WEIR_S3") + "/" + s.own
}

func (s *servers) hdfs(name string) string {
	s.once(name, func() { s.env = append(s.env, "HADOOP_USER_NAME="+servicetest.Env(s.t, "WEIR_HDFS_USER")) })
	return servicetest.Env(s.t, "WEIR_HDFS") + "/" + s.own
}
