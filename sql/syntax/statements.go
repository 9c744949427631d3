package syntax

import "strings"

func (p *parser) script() []Statement {
	var list []Statement
	for p.peek(0).kind != endToken {
		switch {
		case p.accept(";"):
			continue
		case p.accept("EXECUTE", "STATEMENT", "SET", "BEGIN"), p.accept("STATEMENT", "SET", "BEGIN"),
			p.accept("BEGIN", "STATEMENT", "SET"):
			list = append(list, p.statementSet()...)
		case p.accept("USE"):
			p.use()
		case p.accept("ADD", "JAR"): // the connectors are built in, and a Java function is refused where it is declared
			p.quotedText("the jar's path")
		default:
			list = append(list, p.statement())
		}
		if p.peek(0).kind != endToken && !p.accept(";") {
			p.expected(`";"`)
		}
	}
	return list
}

func (p *parser) use() {
	p.accept("CATALOG")
	if name := p.objectName(); !isDefaultNamespace(name.Text) {
		p.failAt(name.Pos, noCatalogs)
	}
}

func (p *parser) statementSet() []Statement {
	var list []Statement
	for p.err == nil && !p.accept("END") {
		switch {
		case p.accept(";"):
		case p.sees("INSERT"):
			list = append(list, p.insert())
			p.expect(";")
		default:
			p.expected("INSERT, or the END of the statement set")
		}
	}
	return list
}

const noCatalogs = "catalogs and databases are not supported; declare each table with CREATE TABLE"

var unsupportedStatements = wordSet("ADD ALTER ANALYZE CALL COMPILE DELETE DESC DESCRIBE EXPLAIN LOAD RESET SHOW TRUNCATE UPDATE")

func (p *parser) statement() Statement {
	p.accept("EXECUTE")
	switch key := p.peek(0).key; {
	case p.accept("CREATE"):
		return p.create()
	case p.accept("DROP"):
		return p.drop()
	case p.accept("SET"):
		return &Set{p.setting()}
	case key == "INSERT":
		return p.insert()
	case key == "SELECT", key == "WITH", key == "(", key == "VALUES":
		return p.query()
	case unsupportedStatements[key]:
		p.fail("%s statements are not supported; a script holds CREATE, DROP, SET, INSERT and SELECT", key)
	default:
		p.expected("CREATE, DROP, SET, INSERT or SELECT")
	}
	return nil
}

func (p *parser) objectKind() string {
	if p.accept("TEMPORARY") {
		p.accept("SYSTEM")
	}
	kind := p.acceptAny("TABLE", "VIEW", "FUNCTION")
	if p.sees("CATALOG") || p.sees("DATABASE") {
		p.fail(noCatalogs)
	} else if kind == "" {
		p.expected("TABLE, VIEW or FUNCTION")
	}
	return kind
}

func (p *parser) drop() Statement {
	function := p.objectKind() == "FUNCTION"
	ifExists := p.accept("IF", "EXISTS")
	return &Drop{Name: p.objectName(), Function: function, IfExists: ifExists}
}

func (p *parser) create() Statement {
	p.accept("OR", "REPLACE") // Flink too refuses a name that is declared
	kind := p.objectKind()
	ifNotExists := p.accept("IF", "NOT", "EXISTS")
	name := p.objectName()
	switch kind {
	case "TABLE":
		return p.table(&CreateTable{Name: name, IfNotExists: ifNotExists})
	case "VIEW":
		return p.view(&CreateView{Name: name, IfNotExists: ifNotExists})
	}
	p.expect("AS")
	function := &CreateFunction{Name: name, IfNotExists: ifNotExists, Module: p.quotedText("a module's path")}
	if p.sees("LANGUAGE") || p.sees("USING") {
		p.fail("a function is a WebAssembly module: CREATE FUNCTION %s AS 'module.wasm'", name.Text)
	}
	return function
}

func (p *parser) view(v *CreateView) *CreateView {
	if p.sees("(") {
		v.Columns = p.names()
	}
	p.comment()
	p.expect("AS")
	v.Query = p.query()
	return v
}

func (p *parser) comment() {
	if p.accept("COMMENT") {
		p.quotedText("a comment")
	}
}

func (p *parser) table(t *CreateTable) *CreateTable {
	if p.sees("(") {
		bracketed(p, "(", ")", func() bool { p.tableElement(t); return true })
	}
	p.comment()
	if p.accept("PARTITIONED", "BY") {
		t.PartitionedBy = p.names()
	}
	if p.accept("WITH") && !p.accept("(", ")") {
		t.Options = bracketed(p, "(", ")", p.option)
	}
	if p.accept("LIKE") {
		t.Like = p.like()
	}
	if p.sees("AS") {
		p.fail("CREATE TABLE ... AS is not supported; declare the columns, then INSERT INTO the table")
	}
	return t
}

func (p *parser) like() *Like {
	like := &Like{Table: p.objectName(), Excluded: map[string]bool{}}
	if !p.accept("(") {
		return like
	}
	parts := []string{"CONSTRAINTS", "GENERATED", "METADATA", "OPTIONS", "PARTITIONS", "WATERMARKS"}
	for p.err == nil && !p.accept(")") {
		how := p.acceptAny("INCLUDING", "EXCLUDING", "OVERWRITING")
		if how == "" {
			p.expected("INCLUDING, EXCLUDING or OVERWRITING")
		}
		if p.accept("ALL") {
			for _, part := range parts {
				like.Excluded[part] = how == "EXCLUDING"
			}
		} else if part := p.acceptAny(parts...); part != "" {
			like.Excluded[part] = how == "EXCLUDING"
		} else {
			p.expected("ALL, " + strings.Join(parts, ", "))
		}
	}
	return like
}

func (p *parser) tableElement(t *CreateTable) {
	switch pos := p.pos(); {
	case p.accept("WATERMARK", "FOR"):
		if t.Watermark != nil {
			p.failAt(pos, "a table has one watermark at most")
		}
		column := p.name()
		p.expect("AS")
		t.Watermark = &Watermark{column, p.expr()}
	case p.seesConstraint():
		p.primaryKey(t, p.names)
	default:
		column := p.column()
		t.Columns = append(t.Columns, column)
		if p.seesConstraint() {
			p.primaryKey(t, func() []Name { return []Name{column.Name} })
		}
		p.comment()
	}
}

func (p *parser) seesConstraint() bool {
	return p.sees("PRIMARY", "KEY") || p.sees("CONSTRAINT") || p.sees("UNIQUE", "(")
}

func (p *parser) primaryKey(t *CreateTable, columns func() []Name) {
	if t.PrimaryKey != nil {
		p.fail("a table has one primary key at most; for several columns write PRIMARY KEY (a, b) NOT ENFORCED")
	}
	if p.accept("CONSTRAINT") {
		p.name()
	}
	p.expect("PRIMARY", "KEY")
	t.PrimaryKey = columns()
	if !p.accept("NOT", "ENFORCED") {
		p.fail("a primary key needs NOT ENFORCED, since weir does not own the table's data")
	}
}

func (p *parser) column() Column {
	column := Column{Name: p.name()}
	if p.accept("AS") {
		column.Computed = p.expr()
		return column
	}
	column.Type = p.dataType()
	if p.accept("METADATA") {
		key := column.Name
		if p.accept("FROM") {
			key = p.quotedText("a metadata key")
		}
		column.Metadata, column.Virtual = &key, p.accept("VIRTUAL")
	}
	return column
}

func (p *parser) option() Option {
	key := p.quotedText("an option's name")
	p.expect("=")
	return Option{key, p.quotedText("the option's value")}
}

func (p *parser) setting() Option {
	part := func(what string) Name {
		if p.peek(0).kind == quotedToken {
			return p.name()
		} else if p.peek(0).kind != stringToken {
			p.expected(what)
		}
		return p.quotedText(what)
	}
	key := part("a setting's name")
	if !p.accept("=") {
		p.fail(`expected "="`) // and not what was found, which may be a password
	}
	return Option{key, part("the setting's value")}
}

func (p *parser) insert() *Insert {
	insert := &Insert{Pos: p.pos()}
	p.expect("INSERT")
	if p.sees("OVERWRITE") {
		p.fail("INSERT OVERWRITE is not supported; use INSERT INTO")
	}
	p.expect("INTO")
	insert.Table, insert.Hints = p.objectName(), p.tableHints()
	if p.sees("PARTITION") {
		p.fail("a PARTITION clause is not supported; select the partition's value as a column")
	}
	if p.sees("(") && !p.sees("(", "SELECT") && !p.sees("(", "WITH") && !p.sees("(", "VALUES") && !p.sees("(", "(") {
		insert.Columns = p.names()
	}
	insert.Query = p.query()
	return insert
}
