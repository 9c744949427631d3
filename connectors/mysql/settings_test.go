package mysql_test

import (
	"cmp"
	"net/url"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors/mysql"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

func identity(values map[string]string) (string, error) {
	set := options.New(values)
	source, err := mysql.Connector.NewSource(&plan.Table{}, set)
	if err = cmp.Or(err, set.Done()); err != nil {
		return "", err
	}
	return source.Info().Identity, nil
}

func TestURL(t *testing.T) {
	address, err := url.Parse("mysql://me:p%40ss@[::1]/my%20db/a%2Fb")
	weirtest.Must(t, err)
	values, err := mysql.Connector.FromURL(address)
	weirtest.Must(t, err)
	values["sslMode"], values["useUnicode"] = "required", "true"
	name, err := identity(values)
	weirtest.Must(t, err)
	weirtest.Same(t, []string{name, values["username"], values["password"]}, "mysql://[::1]:3306/my db/a/b", "me", "p@ss")

	_, err = mysql.Connector.FromURL(&url.URL{Host: "db"})
	weirtest.Fails(t, err, "HOST/DATABASE/TABLE")
}

func TestJDBCURL(t *testing.T) {
	for address, fault := range map[string]string{
		"jdbc:mysql://db:3306/shop?useSSL=false&serverTimezone=GMT%2B8&characterEncoding=utf8&rewriteBatchedStatements=true": "",
		"jdbc:mariadb://db/shop?user=me&password=hush&connectionTimeZone=Asia/Shanghai&connectTimeout=5000":                  "",

		"jdbc:postgresql://db/shop?password=hush":                      "must start with jdbc:mysql://",
		"jdbc:mysql://me:hush@a:1,b:2/shop":                            "with one host",
		"jdbc:mysql://db/shop?password=hush#":                          "percent-encode",
		"jdbc:mysql://db/shop?password=my&hush":                        "must be written %26",
		"jdbc:mysql://db/shop?password=hush%":                          "must be written %25",
		"jdbc:mysql://db?password=hush":                                "names no database",
		"jdbc:mysql://db/shop?password=hush&sslmode=REQUIRED":          `did you mean "sslMode"`,
		"jdbc:mysql://db/shop?password=hush&sslMode=YES":               "is not one of",
		"jdbc:mysql://db/shop?password=hush&allowLoadLocalInfile=true": "is unknown here",
		"jdbc:mysql://db/shop?password=hush&serverTimezone=Mars":       "is not a time zone",
	} {
		name, err := identity(map[string]string{"url": address, "table-name": "t"})
		if fault == "" {
			weirtest.Must(t, err)
			weirtest.Same(t, []string{name}, "mysql://db:3306/shop/t")
		} else if weirtest.Fails(t, err, fault); err != nil && strings.Contains(err.Error(), "hush") {
			t.Errorf("the password shows in %q", err)
		}
	}
}
