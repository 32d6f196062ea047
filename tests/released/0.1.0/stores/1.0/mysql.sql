-- MySQL dump, written by upgrade-harness
SET NAMES utf8mb4;
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00', foreign_key_checks = 0;

CREATE TABLE `customer` (
  `id` int NOT NULL,
  `org_id` int DEFAULT NULL,
  `name` varchar(40) DEFAULT NULL,
  `email` varchar(60) DEFAULT NULL,
  `fax` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `org_id` (`org_id`),
  CONSTRAINT `customer_ibfk_1` FOREIGN KEY (`org_id`) REFERENCES `org` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `customer` (`id`, `org_id`, `name`, `email`, `fax`) VALUES
(1,1,'Customer one','tv30pigq30j2otzfnuhi@example.invalid','01'),
(2,NULL,'Customer two','x1xbwz89thb76dxrk0ld@example.invalid',NULL);

CREATE TABLE `invoice` (
  `id` int NOT NULL,
  `org_id` int NOT NULL,
  `customer_id` int DEFAULT NULL,
  `total` int DEFAULT NULL,
  `state` varchar(10) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `invoice` (`id`, `org_id`, `customer_id`, `total`, `state`) VALUES
(1,1,1,5,'paid'),
(2,2,2,7,'open'),
(3,1,1,0,'void');

CREATE TABLE `org` (
  `id` int NOT NULL,
  `name` varchar(40) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `org` (`id`, `name`) VALUES
(1,'North'),
(2,'South');

-- Dump completed
