{{define "wide columns"}}id STRING, ts BIGINT, vc BIGINT
{{- range $i := 66}}, s{{$i}} STRING, n{{$i}} BIGINT, d{{$i}} DOUBLE{{end}}{{end -}}
CREATE TABLE readings ({{template "wide columns"}}) WITH ({{.Source}});

CREATE TABLE high ({{template "wide columns"}}) WITH ({{.Sink}});

INSERT INTO high SELECT * FROM readings WHERE vc >= 80;
