from automl_bench.cli import main

raise SystemExit(main())
