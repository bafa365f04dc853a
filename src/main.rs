mod task; mod git; mod process; mod config; mod ledger; mod camp; mod gate; mod hook; mod soldier; mod forge; fn main(){}
