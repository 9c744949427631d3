package mysql

import (
	"slices"
	"strings"
)

// statements are the fixed parts of the statements for one layout.
type statements struct {
	layout
	insertHead, insertTail string
	// deleteHead comes before a list of keys. If deleteExact is not empty, it and the same list follow.
	deleteHead, deleteExact string
}

func (w *writer) statementsFor(l layout) statements {
	table := quoteName(w.tableName)
	var names, updates, keys, exactKeys, sameKey []string
	for i, c := range l.Columns {
		name := quoteName(c.Name)
		names = append(names, name)
		// A collated key takes the latest spelling, which a delete must then match.
		if c.Collated || !slices.Contains(l.Key, i) {
			updates = append(updates, name+" = VALUES("+name+")")
		}
	}
	s := statements{layout: l, insertHead: "INSERT INTO " + table + " (" + strings.Join(names, ", ") + ") VALUES "}
	if len(l.Key) == 0 {
		return s
	}
	for _, k := range l.Key {
		exact := names[k]
		if l.Columns[k].Collated {
			exact = "CAST(CONVERT(" + exact + " USING utf8mb4) AS BINARY)"
		}
		keys, exactKeys = append(keys, names[k]), append(exactKeys, exact)
		sameKey = append(sameKey, names[k]+" <=> VALUES("+names[k]+")")
	}
	if w.otherKeys {
		// The server would overwrite whichever row collides, on any unique key. SQL cannot raise an error here, but
		// the largest integer plus one overflows.
		guard := keys[0] + " = IF(" + largestInteger + " + (NOT (" + strings.Join(sameKey, " AND ") + ")), " + keys[0] + ", NULL)"
		updates = slices.Insert(updates, 0, guard)
	} else if len(updates) == 0 {
		updates = []string{keys[0] + " = " + keys[0]}
	}
	s.insertTail = " ON DUPLICATE KEY UPDATE " + strings.Join(updates, ", ")
	s.deleteHead = "DELETE FROM " + table + " WHERE (" + strings.Join(keys, ", ") + ") IN "
	if !slices.Equal(keys, exactKeys) {
		// To the job, a and A are two keys: deleting a must spare the row that A has since taken.
		s.deleteExact = " AND (" + strings.Join(exactKeys, ", ") + ") IN "
	}
	return s
}

const largestInteger = "18446744073709551615"

// sample is an insert that can be rehearsed.
func (s statements) sample() string {
	return s.insertHead + "(" + strings.Repeat(",?", len(s.Columns))[1:] + ")" + s.insertTail
}

func (s statements) appendInsert(dst []byte, rows []*change) []byte {
	dst = append(dst, s.insertHead...)
	for _, r := range rows {
		dst = append(append(dst, r.values...), ',')
	}
	return append(dst[:len(dst)-1], s.insertTail...)
}

func (s statements) appendDelete(dst []byte, rows []*change) []byte {
	dst = append(dst, s.deleteHead...)
	start := len(dst)
	dst = append(dst, '(')
	for _, r := range rows {
		dst = append(append(dst, r.key...), ',')
	}
	if len(rows) == 1 && len(s.Key) > 1 {
		dst = append(append(dst, rows[0].key...), ',') // For a list of one tuple, MariaDB scans the table.
	}
	dst[len(dst)-1] = ')'
	if list := dst[start:]; s.deleteExact != "" {
		dst = append(append(dst, s.deleteExact...), list...)
	}
	return dst
}
