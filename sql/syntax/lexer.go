package syntax

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	quotedToken           // a back-quoted name
	stringToken
	numberToken
	signToken
)

type token struct {
	kind tokenKind
	pos  Pos
	text string // without quotes
	key  string // what the grammar matches: a word in capitals, or a sign
}

func (t token) String() string {
	switch t.kind {
	case endToken:
		return "the end of the script"
	case stringToken:
		return "a string" // never its text, which may be a password
	case quotedToken:
		return "`" + t.text + "`"
	default:
		return `"` + t.text + `"`
	}
}

// Longer signs come first.
var signs = []string{"/*+", "*/", "<>", "!=", "<=", ">=", "||", "=>", "(", ")", "[", "]", ",", ";", ".", "+", "-", "*", "/", "%", "=", "<", ">"}

type lexer struct {
	text string
	at   int
}

func tokenize(text string) ([]token, error) {
	l := lexer{text: text}
	var tokens []token
	for {
		if err := l.skipBlanks(); err != nil {
			return nil, err
		}
		t, err := l.nextOrBare(bareAfter(tokens))
		if err != nil {
			return nil, err
		}
		if t.kind == endToken {
			t.pos = Pos(len(strings.TrimRightFunc(text, unicode.IsSpace)))
			return append(tokens, t), nil
		}
		tokens = append(tokens, t)
	}
}

func (l *lexer) skipBlanks() error {
	for {
		l.skipWhile(unicode.IsSpace)
		switch rest := l.text[l.at:]; {
		case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"):
			l.skipWhile(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*+"):
			n := strings.Index(rest[2:], "*/")
			if n < 0 {
				return Errorf(Pos(l.at), "this comment has no closing */")
			}
			l.at += n + 4
		default:
			return nil
		}
	}
}

var (
	bareName  = regexp.MustCompile(`^([^\s=;]+)`)
	bareValue = regexp.MustCompile(`^([^;\r\n]+?)(?:\s+--|\s+/\*|\s*(?:[;\r\n]|$))`)
)

// bareAfter returns what may come next without quotes, as in SET s3.endpoint = http://localhost:9000, or else nil.
func bareAfter(tokens []token) *regexp.Regexp {
	at, bare := len(tokens)-1, bareName
	if at >= 2 && tokens[at].key == "=" {
		at, bare = at-2, bareValue
	}
	if at < 0 || tokens[at].key != "SET" || at > 0 && tokens[at-1].key != ";" {
		return nil
	}
	return bare
}

func (l *lexer) nextOrBare(bare *regexp.Regexp) (token, error) {
	rest := l.text[l.at:]
	if first, _ := utf8.DecodeRuneInString(rest); bare != nil && !strings.ContainsRune("'`\"‘’“”", first) {
		if match := bare.FindStringSubmatch(rest); match != nil {
			t := token{kind: stringToken, pos: Pos(l.at), text: match[1]}
			l.at += len(t.text)
			return t, nil
		}
	}
	return l.next()
}

func (l *lexer) skipWhile(match func(rune) bool) {
	l.at = len(l.text) - len(strings.TrimLeftFunc(l.text[l.at:], match))
}

func (l *lexer) next() (token, error) {
	start, rest := l.at, l.text[l.at:]
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{}, nil
	case first == '\'':
		return l.quoted(stringToken, "string")
	case first == '`':
		return l.quoted(quotedToken, "name")
	case first == '"':
		return token{}, Errorf(Pos(start), "double quotes mean nothing in Flink SQL; write 'text' or `name`")
	case isDigit(first), first == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		return l.number()
	case isWordPart(first):
		l.skipWhile(isWordPart)
		word := l.text[start:l.at]
		return token{wordToken, Pos(start), word, strings.ToUpper(word)}, nil
	}
	for _, sign := range signs {
		if strings.HasPrefix(rest, sign) {
			l.at += len(sign)
			return token{signToken, Pos(start), sign, sign}, nil
		}
	}
	if strings.ContainsRune("‘’“”", first) {
		return token{}, Errorf(Pos(start), "%c is a typographic quote; write a plain '", first)
	}
	return token{}, Errorf(Pos(start), "unexpected character %q", first)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordPart(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (l *lexer) quoted(kind tokenKind, what string) (token, error) {
	start := l.at
	quote := l.text[start : start+1]
	for l.at < len(l.text) && l.text[l.at] == quote[0] {
		n := strings.Index(l.text[l.at+1:], quote)
		if n < 0 {
			return token{}, Errorf(Pos(start), "this %s has no closing %s", what, quote)
		}
		l.at += n + 2
	}
	text := strings.ReplaceAll(l.text[start+1:l.at-1], quote+quote, quote)
	if kind == quotedToken && text == "" {
		return token{}, Errorf(Pos(start), "a name cannot be empty")
	}
	return token{kind: kind, pos: Pos(start), text: text}, nil
}

func (l *lexer) number() (token, error) {
	start := l.at
	l.skipWhile(isDigit)
	if l.skipOne(".") {
		l.skipWhile(isDigit)
	}
	if mantissaEnd := l.at; l.skipOne("eE") {
		l.skipOne("+-")
		digits := l.at
		if l.skipWhile(isDigit); l.at == digits {
			l.at = mantissaEnd
		}
	}
	if next, _ := utf8.DecodeRuneInString(l.text[l.at:]); isWordPart(next) {
		return token{}, Errorf(Pos(start), "this is neither a number nor a name; a name that starts with a digit needs `back quotes`")
	}
	return token{kind: numberToken, pos: Pos(start), text: l.text[start:l.at]}, nil
}

func (l *lexer) skipOne(of string) bool {
	if l.at == len(l.text) || strings.IndexByte(of, l.text[l.at]) < 0 {
		return false
	}
	l.at++
	return true
}
