from osdg_kit.cli import main

raise SystemExit(main())
