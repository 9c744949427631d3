// Embed is a Go program with weir inside. It runs a module over standard input, into a connector of its own.
//
//	go run ./examples/embed bin/udfs/wordcount.wasm < README.md
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/console"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/plan"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embed MODULE")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	module, err := wasm.Load(ctx, path, binary, wasm.Config{CacheDir: wasm.DefaultCacheDir()})
	if err != nil {
		return err
	}
	defer module.Close()

	columns, _ := module.Input()
	input := plan.NewSource("input", &plan.Table{
		Options: map[string]string{"connector": "stdin", "format": "text"}, Columns: columns, Module: true,
	})
	outputs, err := module.Attach(input, wasm.Overrides{})
	if err != nil {
		return err
	}
	chart := &plan.Table{Options: map[string]string{"connector": "chart", "bar": "#"}, Module: true}
	for _, field := range outputs[0].Step.Schema {
		chart.Columns = append(chart.Columns, plan.Column{Field: field})
	}
	outputs[0].Step.Then("chart", &plan.Sink{Table: chart})

	job, err := host.Open(ctx, &plan.Job{Sources: []*plan.Step{input}}, host.Config{
		Connectors: []connectors.Connector{console.Stdin(os.Stdin), chartConnector},
	})
	if err != nil {
		return err
	}
	return errors.Join(job.Run(ctx), job.Close())
}
