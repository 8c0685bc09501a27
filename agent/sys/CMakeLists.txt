lw_library(sys fmt::fmt absl::strings Threads::Threads)
