#pragma once

#include <yaml-cpp/yaml.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sys/result.h"

namespace lw {

// A YAML file that a user wrote. Every error is a usage error, and names its line.
class YamlFile {
 public:
  struct Entry {
    std::string key;
    YAML::Mark mark;
    std::shared_ptr<const YAML::Node> value;  // a Node's assignment would change the document
  };

  // `option` is the one that named the file.
  static Result<YamlFile> read(const std::string& path, const char* option);

  [[nodiscard]] const YAML::Node& root() const { return *root_; }
  // Each key as `known` spells it, whatever its case, dashes and underscores. With no `known`, any
  // key is taken as it stands.
  [[nodiscard]] Result<std::vector<Entry>> entries_of(
      const YAML::Node& map, std::span<const std::string_view> known) const;
  [[nodiscard]] Result<std::vector<std::string>> values_of(const Entry& entry,
                                                           bool may_be_list) const;
  [[nodiscard]] Result<bool> truth_of(const Entry& entry) const;

  [[nodiscard]] std::string place_of(const YAML::Mark& mark) const;
  [[nodiscard]] Error at(const YAML::Mark& mark, Error error) const;

 private:
  std::string path_;
  std::string text_;
  std::shared_ptr<const YAML::Node> root_;
};

}  // namespace lw
