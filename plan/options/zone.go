package options

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a job's zone must not depend on the machine
)

var zoneOffset = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?$`)

// ParseZone reads a time zone as Java spells it: Europe/Berlin, GMT+8 or -03:30.
func ParseZone(name string) (*time.Location, error) {
	if name == "UTC" || name == "GMT" || name == "Z" {
		return time.UTC, nil
	}
	if parts := zoneOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + "0" + parts[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "" {
		return nil, fmt.Errorf("%q is not a time zone such as Europe/Berlin or GMT+08:00", name)
	}
	return zone, nil
}
