from nca_viewer.cli import main

raise SystemExit(main())
